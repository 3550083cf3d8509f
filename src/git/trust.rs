//! Which repositories Tribunal trusts enough to open, and to run git in.
