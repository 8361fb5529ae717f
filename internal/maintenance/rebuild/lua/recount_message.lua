-- Sets a message's counters to the sizes of its collections.
--@keys message_key likes_key comment_order_key reposts_key
--@returns 1 if a counter changed, else 0
if redis.call('EXISTS', message_key) == 0 then return 0 end
local sizes = {redis.call('SCARD', likes_key), redis.call('ZCOUNT', comment_order_key, '0', '+inf'), redis.call('ZCARD', reposts_key)}
local is_changed = 0
for i, counter in ipairs({'likes', 'comments', 'reposts'}) do
	if (redis.call('HGET', message_key, counter) or '0') ~= tostring(sizes[i]) then
		redis.call('HSET', message_key, counter, sizes[i])
		is_changed = 1
	end
end
return is_changed
