-- Defines the functions on a message's comment order. A listed ID that has no comment is in the order
-- with its score negated, so pages and the comment count skip it.
--@include increment_counter

-- Gives the score of comment_id the sign that says whether it exists. Returns true if that changed.
local function set_comment_exists(order_key, comment_id, exists)
	local score = tonumber(redis.call('ZSCORE', order_key, comment_id) or 0)
	if score == 0 or (score > 0) == exists then return false end
	redis.call('ZADD', order_key, string.format('%.0f', -score), comment_id)
	return true
end

-- Sets a message's comment count. state is the result of find_message.
local function set_comment_count(message_key, cache_key, state, count)
	local stored_count = state and redis.call('HGET', message_key, 'comments') or 0
	increment_counter(message_key, cache_key, state, 'comments', count - stored_count)
end
