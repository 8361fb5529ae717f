-- Adds repost_id to a user's plain reposts, scored by origin_id, and origin_id to the messages
-- that the user has reposted.
--@keys order_key origins_key
--@args repost_id origin_id must_be_unique
--@returns the number of keys changed; "taken" if must_be_unique is "1" and origin_id has another plain repost
if must_be_unique == '1' and redis.call('ZCOUNT', order_key, origin_id, origin_id) > 0
	and not redis.call('ZSCORE', order_key, repost_id) then
	return 'taken'
end
return redis.call('SADD', origins_key, origin_id) + redis.call('ZADD', order_key, 'NX', origin_id, repost_id)
