-- Replaces a message's content, metadata and topics, and deletes its cache entry.
--@keys message_key cache_key
--@args expected_edit_time content metadata topic_ids
--@returns 1; "missing" if there is no message; "stale" if it has been edited since expected_edit_time
--@include get_server_time
local time, edit_time = unpack(redis.call('HMGET', message_key, 'time', 'edited'))
if not time then return 'missing' end
if tonumber(edit_time or 0) ~= tonumber(expected_edit_time) then return 'stale' end
local new_edit_time = math.max(tonumber(get_server_time()), tonumber(edit_time or time) + 1)
redis.call('HSET', message_key, 'content', content, 'metadata', metadata, 'topics', topic_ids, 'edited', string.format('%.0f', new_edit_time))
redis.call('DEL', cache_key)
return 1
