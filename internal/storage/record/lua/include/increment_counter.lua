-- Defines the functions that keep a message's counters equal in its hash and its cache entry.

-- Returns "cached" or "uncached", for a message that exists.
local function get_cache_state(cache_key)
	return redis.call('EXISTS', cache_key) == 1 and 'cached' or 'uncached'
end

-- Returns the cache state of a message, or false if it does not exist.
local function find_message(message_key, cache_key)
	local state = get_cache_state(cache_key)
	return (state == 'cached' or redis.call('EXISTS', message_key) == 1) and state
end

-- Adds delta to the counter "likes", "comments" or "reposts". state is the result of
-- find_message. The offsets are those of codec.Message.
local function increment_counter(message_key, cache_key, state, counter, delta)
	if not state then return end
	local value = redis.call('HINCRBY', message_key, counter, delta)
	if state == 'cached' then
		local offset = counter == 'likes' and '0' or counter == 'comments' and '10' or '20'
		redis.call('SETRANGE', cache_key, offset, string.format('%010d', value))
	end
end
