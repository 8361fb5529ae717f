-- Deletes an account's own keys. If only_if_pending is "1", it keeps an account that is not pending.
--@keys user_key name_key
--@args only_if_pending
--@returns the number of keys deleted
if only_if_pending == '1' and redis.call('HEXISTS', user_key, 'pending') == 0 then return 0 end
return redis.call('DEL', user_key, name_key)
