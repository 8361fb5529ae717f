-- Defines add_to_order, which adds a member to a sorted set in order of insertion. The
-- members "last" and "former" are counters. They have negative scores, so a range
-- that starts at 0 excludes them.
--@include get_server_time

-- Gives member the next value of a counter as its score.
local function append_with_counter(order_key, member, counter)
	local negated_score = redis.call('ZINCRBY', order_key, '-1', counter)
	redis.call('ZADD', order_key, string.sub(negated_score, 2), member)
end

-- With the score "-1" (ScoreNow), adds member at the server's time, or at the highest such score
-- plus 1 if that is later. With "0" (ScoreLegacy), the counter "former" gives member the next
-- of the scores 1, 2, ..., which are below any time. Any other score is used unchanged.
local function add_to_order(order_key, member, score)
	if score == '0' then
		append_with_counter(order_key, member, 'former')
	elseif score ~= '-1' then
		redis.call('ZADD', order_key, score, member)
	else
		local now = get_server_time()
		-- "last" holds the negated highest score, so LT changes it only if now is higher. Fewer than
		-- two changes mean that the clock has not advanced, or that member was present.
		local changed_count = redis.call('ZADD', order_key, 'LT', 'CH', '-' .. now, 'last', now, member)
		if changed_count < 2 then append_with_counter(order_key, member, 'last') end
	end
end
