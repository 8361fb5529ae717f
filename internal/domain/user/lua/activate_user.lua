-- Ends the pending state of a new account, whose identity is now stored. It replaces any tombstone.
--@keys user_key tombstone_key
--@returns 1; "stale" if another call has completed or deleted the account
if redis.call('HDEL', user_key, 'pending') == 0 then return 'stale' end
redis.call('DEL', tombstone_key)
return 1
