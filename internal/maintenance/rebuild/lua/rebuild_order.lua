-- Makes an index's order agree with its set for the space-separated members. It removes none
-- unless owner_key exists.
--@keys order_key set_key owner_key
--@args members
--@returns the number of members added or removed
--@include add_to_order
local fixed_count = 0
for member in string.gmatch(members, '%d+') do
	if redis.call('SISMEMBER', set_key, member) == 0 then
		if redis.call('EXISTS', owner_key) == 1 then fixed_count = fixed_count + redis.call('ZREM', order_key, member) end
	elseif not redis.call('ZSCORE', order_key, member) then
		add_to_order(order_key, member, '0')
		fixed_count = fixed_count + 1
	end
end
return fixed_count
