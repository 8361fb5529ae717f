-- Copies a stored identity to the account's own keys. The account is then no longer pending, and
-- replaces any tombstone.
--@keys user_key name_key tombstone_key
--@args name email
--@returns 1; 0 if there is no account
if redis.call('EXISTS', user_key) == 0 then return 0 end
redis.call('HSET', user_key, 'name', name, 'email', email)
redis.call('HDEL', user_key, 'pending')
redis.call('SET', name_key, name)
redis.call('DEL', tombstone_key)
return 1
