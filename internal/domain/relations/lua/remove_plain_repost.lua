-- Removes repost_id from a user's plain reposts, and its origin from the messages that the user
-- has reposted if that has no other.
--@keys order_key origins_key
--@args repost_id
--@returns 1 if removed, else 0
local origin_id = redis.call('ZSCORE', order_key, repost_id)
if not origin_id then return 0 end
if redis.call('ZCOUNT', order_key, origin_id, origin_id) == 1 then
	redis.call('SREM', origins_key, string.format('%.0f', tonumber(origin_id)))
end
return redis.call('ZREM', order_key, repost_id)
