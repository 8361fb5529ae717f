-- Adds comment_id to a message's comment list and order, and updates its comment count. In the mode
-- "add", the message must exist and an ID is listed once. "push" has neither rule, and "push_id" is
-- for an ID that has no comment.
--@keys order_key list_key message_key cache_key
--@args comment_id score mode
--@returns 1 if added; 0 if present; "missing" if the message is required and absent
--@include add_to_order comment_order
local state = find_message(message_key, cache_key)
local is_present = redis.call('ZSCORE', order_key, comment_id)
if mode == 'add' and not state then return 'missing' end
if mode == 'add' and is_present then
	-- Rebuild marks the ID as missing if a failover lost the comment, which a retry has now recreated.
	if not set_comment_exists(order_key, comment_id, true) then return 0 end
else
	redis.call('LPUSH', list_key, comment_id)
	if not is_present then add_to_order(order_key, comment_id, score) end
	if mode ~= 'add' then set_comment_exists(order_key, comment_id, mode == 'push') end
end
set_comment_count(message_key, cache_key, state, redis.call('ZCOUNT', order_key, '0', '+inf'))
return 1
