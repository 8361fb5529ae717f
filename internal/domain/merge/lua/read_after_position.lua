-- Reads up to limit members that follow the position (time, id) and have a score of at least
-- min_time. It finds the position by rank, so its cost is logarithmic in the number of equal scores.
--@keys order_key
--@args time id min_time limit
--@returns {member, score, member, score, ...} in the order of ZREVRANGE
local low = redis.call('ZCOUNT', order_key, '(' .. time, '+inf')
local high = redis.call('ZCOUNT', order_key, time, '+inf')

-- A binary search finds the first member below id among those with that score. It first tries
-- the two ranks at guess, which is exact if the IDs of the whole set increase with their scores.
local guess = redis.call('ZLEXCOUNT', order_key, '[' .. id, '+')
while low < high do
	local middle = math.floor((low + high) / 2)
	if low <= guess and guess <= high then middle = math.min(guess, high - 1) end
	if redis.call('ZREVRANGE', order_key, middle, middle)[1] < id then
		high = middle
	else
		low = middle + 1
	end
end

local end_rank = math.min(low + limit, redis.call('ZCOUNT', order_key, min_time, '+inf'))
if end_rank <= low then return {} end
return redis.call('ZREVRANGE', order_key, low, end_rank - 1, 'WITHSCORES')
