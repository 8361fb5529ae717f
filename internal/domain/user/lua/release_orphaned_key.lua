-- Removes a key from a unique index if it belongs to user_id, and that has no identity.
--@keys identities_key index_key
--@args key user_id
--@returns 1 if removed, else 0
if redis.call('HEXISTS', identities_key, user_id) == 1 or redis.call('HGET', index_key, key) ~= user_id then return 0 end
return redis.call('HDEL', index_key, key)
