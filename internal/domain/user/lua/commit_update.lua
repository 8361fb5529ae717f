-- Commits an update of an account: it changes the identity and its index entries, and queues the changes
-- to the account's hash. Each field's action is "" to leave it, "keep" to index its current value, or "change".
--@keys identities_key names_key emails_key updates_key
--@args user_id old_identity new_identity applied_version hash_changes
--@args name_action name old_name old_legacy_name email_action email old_email old_legacy_email
--@returns the number of changes; "name taken"; "email taken"; "stale" unless old_identity is stored and no update is queued
--@include unique_index get_server_time
local function is_value_available(index_key, action, key, old_legacy_key)
	return action == '' or is_key_available(index_key, user_id, key, action == 'keep' and old_legacy_key or key)
end

local function index_value(index_key, action, key, old_key, old_legacy_key)
	if action == '' then return 0 end
	if action == 'keep' then return reserve_key(index_key, user_id, key, old_legacy_key) end
	redis.call('HSET', index_key, key, user_id)
	release_keys(index_key, user_id, old_key, old_legacy_key, key)
	redis.call('HSET', identities_key, user_id, new_identity)
	return 1
end

if redis.call('HGET', identities_key, user_id) ~= old_identity or redis.call('HEXISTS', updates_key, user_id) == 1 then return 'stale' end
if not is_value_available(emails_key, email_action, email, old_legacy_email) then return 'email taken' end
if not is_value_available(names_key, name_action, name, old_legacy_name) then return 'name taken' end

local change_count = index_value(names_key, name_action, name, old_name, old_legacy_name)
	+ index_value(emails_key, email_action, email, old_email, old_legacy_email)
if hash_changes == '' then return change_count end
local version = math.max(tonumber(get_server_time()), applied_version + 1)
return change_count + redis.call('HSET', updates_key, user_id, string.format('%.0f ', version) .. hash_changes)
