-- Compares the sizes of an index's set and order.
--@keys order_key set_key
--@returns the size of the set minus the number of members in the order
return redis.call('SCARD', set_key) - redis.call('ZCOUNT', order_key, '0', '+inf')
