-- Replaces an account's own keys with a tombstone.
--@keys tombstone_key user_key name_key
--@args user_id
--@returns the number of keys deleted
redis.call('SET', tombstone_key, user_id)
return redis.call('DEL', user_key, name_key)
