-- Allocates an ID above both the generator's last ID and last_seen_id. Within a
-- second of the last ID it increments that; if the clock is further behind, it
-- increases the offset.
--@keys generator_key
--@args last_seen_id requested_time offset_increment max_id
--@returns {id, time}; {id, -1} without storing id if it exceeds max_id; "future" if requested_time is in the future
--@include get_server_time
local now = tonumber(get_server_time())
if tonumber(requested_time) > now then return 'future' end

-- Format 1 stored its last ID in the field "id".
local state = redis.call('HMGET', generator_key, 'last', 'id', 'offset')
local last_id = math.max(tonumber(state[1] or state[2] or 0), tonumber(last_seen_id))
local offset, increment = tonumber(state[3] or 0), tonumber(offset_increment)
if now + offset < last_id - 1000000 then
	offset = offset + math.ceil((last_id + 1 - now - offset) / increment) * increment
end
if now + offset > tonumber(max_id) then return {now + offset, -1} end

-- Lua would print these numbers in exponent form.
local id = math.max(now + offset, last_id + 1)
redis.call('HSET', generator_key, 'last', string.format('%.0f', id), 'offset', string.format('%.0f', offset))
return {id, id - offset}
