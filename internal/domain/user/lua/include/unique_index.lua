-- Defines the operations on a hash from canonical name or email to user ID. A value also has a
-- legacy key, which is its canonical form in format 1. The empty value is never stored, so any number of accounts can have it.

-- Returns true if user_id may have the value. An account of format 1 keeps its legacy key if
-- another account has the canonical one.
local function is_key_available(index_key, user_id, key, legacy_key)
	local owners = redis.call('HMGET', index_key, key, legacy_key)
	return (owners[1] or user_id) == user_id or owners[2] == user_id
end

-- Removes those of the two keys that user_id owns, other than kept_key.
local function release_keys(index_key, user_id, key, legacy_key, kept_key)
	local owners = redis.call('HMGET', index_key, key, legacy_key)
	redis.call('HDEL', index_key,
		owners[1] == user_id and key ~= kept_key and key or '',
		owners[2] == user_id and legacy_key ~= kept_key and legacy_key or '')
end

-- Gives key to user_id if it has no owner, in place of legacy_key. Returns 1 if it did.
local function reserve_key(index_key, user_id, key, legacy_key)
	if key == '' or redis.call('HSETNX', index_key, key, user_id) == 0 then return 0 end
	if legacy_key ~= key then release_keys(index_key, user_id, key, legacy_key, key) end
	return 1
end
