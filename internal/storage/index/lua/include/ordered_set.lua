-- Defines the updates of an index that has both a set and an order. Each returns true if
-- it changed the set.
--@include add_to_order

local function add_to_ordered_set(order_key, set_key, member, score)
	if redis.call('SADD', set_key, member) == 0 then return false end
	add_to_order(order_key, member, score)
	return true
end

local function remove_from_ordered_set(order_key, set_key, member)
	redis.call('ZREM', order_key, member)
	return redis.call('SREM', set_key, member) == 1
end
