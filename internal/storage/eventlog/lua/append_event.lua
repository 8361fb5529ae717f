-- Appends an event to a partition, if the log is enabled. The first event of each millisecond also
-- trims up to trim_limit others, which is more than Redis can append in that time.
--@keys stream_key state_key
--@args event trim_limit
--@returns 1
--@include trim_stream
local id = redis.call('XADD', stream_key, 'NOMKSTREAM', '*', 'e', event)
if id and string.sub(id, -2) == '-0' then
	local now_millis = split_stream_id(id)
	local retention_millis = redis.call('HGET', state_key, 'retention') or now_millis
	trim_stream(stream_key, state_key, get_max_expired_id(now_millis, retention_millis), trim_limit)
end
return 1
