-- Stops a write by a user who is deleted, blocks anyone or is blocked by anyone.
--@keys tombstone_key blocking_key blocked_by_key
--@returns 1; "restricted"
return redis.call('EXISTS', tombstone_key, blocking_key, blocked_by_key) == 0 and 1 or 'restricted'
