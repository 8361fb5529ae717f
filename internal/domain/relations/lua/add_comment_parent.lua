-- Records in a comment's hash, if it exists, that it has been pushed to message_id.
--@keys comment_key
--@args message_id
--@returns 1 if the hash changed, else 0
local fields = redis.call('HMGET', comment_key, 'origin', 'pushed')
local origin_id, pushed_ids = fields[1], fields[2] or ' '
if not origin_id or origin_id == message_id or string.find(pushed_ids, ' ' .. message_id .. ' ', 1, true) then return 0 end
redis.call('HSET', comment_key, 'pushed', pushed_ids .. message_id .. ' ')
return 1
