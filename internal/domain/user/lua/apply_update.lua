-- Writes a queued update to an account's hash, unless the hash has it or a later one.
--@keys user_key
--@args update
--@returns 1 if applied, else 0
local version, password_hash, metadata_flag, metadata_start = string.match(update, '^(%d+) (%S*) (=?)()')
local email, applied_version = unpack(redis.call('HMGET', user_key, 'email', 'version'))
if not email or (tonumber(applied_version) or 0) >= tonumber(version) then return 0 end
redis.call('HSET', user_key, 'version', version)
if password_hash ~= '' then redis.call('HSET', user_key, 'password', password_hash) end
if metadata_flag == '=' then redis.call('HSET', user_key, 'metadata', string.sub(update, metadata_start)) end
return 1
