-- Stores a pending account.
--@keys user_key name_key
--@args name email password_hash
--@returns 1; "exists" if the ID has an account
if redis.call('EXISTS', user_key) == 1 then return 'exists' end
redis.call('HSET', user_key, 'name', name, 'email', email, 'password', password_hash, 'pending', '1')
redis.call('SET', name_key, name)
return 1
