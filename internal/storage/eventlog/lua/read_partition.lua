-- Reads up to limit entries after position, which is an ID, "oldest" or "latest". It first trims the
-- expired entries up to position. If a failover has lost the entry at position, a server whose clock
-- is behind may have appended entries before it, so the read starts rewind_millis earlier.
--@keys stream_key state_key
--@args position limit trim_limit rewind_millis
--@returns {epoch, position, entries}; "disabled"; "expired" if entries after position have been trimmed
--@include trim_stream get_server_time
local function is_before(a, b)
	local a_millis, a_sequence = split_stream_id(a)
	local b_millis, b_sequence = split_stream_id(b)
	return a_millis < b_millis or a_millis == b_millis and a_sequence < b_sequence
end

if redis.call('EXISTS', stream_key, state_key) < 2 then return 'disabled' end
local epoch, trimmed_id, retention_millis = unpack(redis.call('HMGET', state_key, 'epoch', 'trimmed', 'retention'))
if position == 'oldest' then position = trimmed_id end
if position ~= 'latest' and is_before(position, trimmed_id) then return 'expired' end

local previous = redis.call('XREVRANGE', stream_key, position == 'latest' and '+' or position, '-', 'COUNT', '1')[1]
local previous_id = previous and previous[1] or trimmed_id
if position == 'latest' then return {epoch, previous_id, {}} end

local start = '(' .. previous_id
if previous_id ~= position then
	start = string.format('%.0f', math.max(split_stream_id(previous_id) - rewind_millis, 0))
elseif previous then
	local max_id = get_max_expired_id(tonumber(string.sub(get_server_time(), 1, -4)), retention_millis)
	trim_stream(stream_key, state_key, is_before(max_id .. '-0', position) and max_id .. '-0' or position, trim_limit)
end
return {epoch, position, redis.call('XRANGE', stream_key, start, '+', 'COUNT', limit)}
