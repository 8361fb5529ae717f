-- Checks whether a deleted message still has likes, comments or reposts to process, and deletes
-- their orders once it has none.
--@keys message_key comments_key like_order_key comment_order_key reposts_key
--@returns 1 if dependents remain; 0 if none do, or the message exists
if redis.call('EXISTS', message_key) == 1 then return 0 end
local dependent_count = redis.call('ZCOUNT', like_order_key, '0', '+inf') + redis.call('ZCOUNT', comment_order_key, '0', '+inf')
	+ redis.call('ZCOUNT', reposts_key, '0', '+inf')
if dependent_count > 0 then
	redis.call('UNLINK', comments_key)
	return 1
end
redis.call('UNLINK', comments_key, like_order_key, comment_order_key, reposts_key)
return 0
