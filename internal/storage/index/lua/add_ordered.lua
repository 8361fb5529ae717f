-- Adds member to an index that has a set and an order. A member that is present gets the new
-- score, because it remains from a removal that has not reached this index.
--@keys order_key set_key
--@args member score
--@returns 1 if added, else 0
--@include add_to_order
local added_count = redis.call('SADD', set_key, member)
add_to_order(order_key, member, score)
return added_count
