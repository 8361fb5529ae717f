-- Deletes a comment's hash, unless it has been pushed to a message that is not in expected_pushed_ids.
--@keys comment_key marker_key
--@args expected_pushed_ids
--@returns 1 if deleted; 0 if there is no comment; "stale" if another message lists it
--@include mark_deleted
local posted, pushed_ids = unpack(redis.call('HMGET', comment_key, 'posted', 'pushed'))
for message_id in string.gmatch(pushed_ids or '', '%d+') do
	if not string.find(expected_pushed_ids, ' ' .. message_id .. ' ', 1, true) then return 'stale' end
end
local deleted_count = redis.call('DEL', comment_key)
mark_deleted(marker_key, posted)
return deleted_count
