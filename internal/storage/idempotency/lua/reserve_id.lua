-- Replaces the reservation of a request, if it is still expected_reservation and its author is not deleted.
--@keys requests_key tombstone_key
--@args field expected_reservation new_reservation
--@returns 1; "stale" if another reservation is stored; the user's ID if deleted
local deleted_id = redis.call('GET', tombstone_key)
if deleted_id then return deleted_id end
if (redis.call('HGET', requests_key, field) or '') ~= expected_reservation then return 'stale' end
redis.call('HSET', requests_key, field, new_reservation)
return 1
