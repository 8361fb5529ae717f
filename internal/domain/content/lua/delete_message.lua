-- Deletes a message. The orders of its likes, comments and reposts stay, as lists of its dependents.
-- The reposts get the member "deleted", as evidence for Rebuild.
--@keys message_key cache_key likes_key comments_key reposts_key marker_key
--@args expected_edit_time
--@returns 1; 0 if there is no message; "stale" if it has been edited since expected_edit_time
--@include mark_deleted
local time, edit_time, posted = unpack(redis.call('HMGET', message_key, 'time', 'edited', 'posted'))
if not time then return 0 end
if tonumber(edit_time or 0) ~= tonumber(expected_edit_time) then return 'stale' end
redis.call('UNLINK', message_key, cache_key, likes_key, comments_key)
if redis.call('EXISTS', reposts_key) == 1 then redis.call('ZADD', reposts_key, '-1', 'deleted') end
mark_deleted(marker_key, posted)
return 1
