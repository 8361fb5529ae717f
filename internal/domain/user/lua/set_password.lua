-- Replaces an account's password hash, if it is still expected_hash.
--@keys user_key
--@args expected_hash new_hash
--@returns 1 if replaced, else 0
if redis.call('HGET', user_key, 'password') ~= expected_hash then return 0 end
redis.call('HSET', user_key, 'password', new_hash)
return 1
