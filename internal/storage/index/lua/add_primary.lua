-- Adds member to an ordered set that is primary data, above all other members.
--@keys order_key set_key
--@args member
--@returns 1 if added; "unchanged" if present
--@include ordered_set
return add_to_ordered_set(order_key, set_key, member, '-1') and 1 or 'unchanged'
