-- Keeps a new account from inheriting the identity of a deleted one that had its ID.
--@keys identities_key
--@args user_id
--@returns 1; "exists" if user_id has an identity
return redis.call('HEXISTS', identities_key, user_id) == 0 and 1 or 'exists'
