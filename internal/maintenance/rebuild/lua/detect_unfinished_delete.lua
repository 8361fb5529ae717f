-- Checks the order of a message's likes or comments. Only the deletion of the message removes both its
-- hash and members_key while the order still has members. An order without any is deleted.
--@keys order_key members_key message_key
--@returns 1 if the message was deleted and has dependents left, else 0
if redis.call('EXISTS', members_key, message_key) > 0 then return 0 end
if redis.call('ZCOUNT', order_key, '0', '+inf') > 0 then return 1 end
redis.call('UNLINK', order_key)
return 0
