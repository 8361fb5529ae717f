-- Removes member from an index that has a set and an order.
--@keys order_key set_key
--@args member
--@returns 1 if removed, else 0
--@include ordered_set
return remove_from_ordered_set(order_key, set_key, member) and 1 or 0
