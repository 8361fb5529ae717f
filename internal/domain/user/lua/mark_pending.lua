-- Marks an account as pending, if it exists.
--@keys user_key
--@returns 1 if marked, else 0
if redis.call('EXISTS', user_key) == 0 then return 0 end
return redis.call('HSET', user_key, 'pending', '1')
