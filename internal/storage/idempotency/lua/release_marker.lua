-- Deletes the deletion marker of a reserved ID. If the ID has neither that nor a record, an attempt may
-- still be in progress, so it cancels the reservation instead.
--@keys marker_key record_key
--@args canceled_marker ttl_seconds
--@returns 1 if it deleted a marker, else 0
local marker = redis.call('GET', marker_key)
if marker and marker ~= canceled_marker then return redis.call('DEL', marker_key) end
if redis.call('EXISTS', record_key) == 0 then redis.call('SET', marker_key, canceled_marker, 'EX', ttl_seconds) end
return 0
