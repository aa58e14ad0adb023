"""The old names, until their callers have switched."""

from multidraft.runtime.attachment import Attachment
from multidraft.runtime.selection import choose_topology as choose
from multidraft.runtime.selection import instance_names as share_of
from multidraft.runtime.selection import model_override
from multidraft.runtime.stopping import quit_all

__all__ = ["Attachment", "choose", "model_override", "quit_all", "share_of"]
