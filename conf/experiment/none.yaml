# @package _global_
# The defaults, unchanged.
