-- Defines the functions that trim a partition.

-- Returns the milliseconds and the sequence number of a stream ID.
local function split_stream_id(id)
	local millis, sequence = string.match(id, '(%d+)-(%d+)')
	return tonumber(millis), tonumber(sequence)
end

-- Removes the oldest entries, up to limit of them and up to max_id, and records the last.
local function trim_stream(stream_key, state_key, max_id, limit)
	local entries = redis.call('XRANGE', stream_key, '-', max_id, 'COUNT', limit)
	if #entries == 0 then return end
	local last_id = entries[#entries][1]
	local millis, sequence = split_stream_id(last_id)
	redis.call('XTRIM', stream_key, 'MINID', string.format('%.0f-%.0f', millis, sequence + 1))
	redis.call('HSET', state_key, 'trimmed', last_id)
end

-- Returns the highest ID that is older than the retention.
local function get_max_expired_id(now_millis, retention_millis)
	return string.format('%.0f', math.max(now_millis - retention_millis - 1, 0))
end
