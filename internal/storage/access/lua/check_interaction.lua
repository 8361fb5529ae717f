-- Stops a write between a user and other_id if the user is deleted or blocks other_id.
--@keys tombstone_key blocking_key
--@args other_id
--@returns 1; the user's ID if deleted; "blocked"
if redis.call('EXISTS', tombstone_key, blocking_key) == 0 then return 1 end
local user_id = redis.call('GET', tombstone_key)
if user_id then return user_id end
return redis.call('SISMEMBER', blocking_key, other_id) == 1 and 'blocked' or 1
