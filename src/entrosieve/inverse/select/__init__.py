"""The measurements that matter."""
