"""Well-known formats. Each is a few settings, and the user's own settings win over them."""

from typing import Any

FILE_NAME = "@file"
"""This stands for a column that holds the file's name without its extensions."""

PRESETS: dict[str, dict[str, Any]] = {
    "snap": {"columns": "source,target,time"},
    "konect": {"columns": "source,target,_,time", "comment": "%#"},
    "sociopatterns": {"columns": "time,source,target", "undirected": True, "resolution": "20s"},
    "flowdb": {
        "columns": "served=msisdn,other=msisdn_counterpart,direction=outgoing,"
        "time=datetime,call_id=id"
    },
    "cider": {"columns": "source=caller_id,target=recipient_id,time=timestamp,channel=txn_type"},
    # The 13th field counts the ringing too; the 14th, billsec, is the conversation.
    "asterisk": {
        "columns": "_,source,target,_,_,_,_,_,_,time,_,_,_,duration,answered,_,leg_id,_,_,call_id"
    },
    "freeswitch": {"columns": "_,source,target,_,time,_,_,_,duration,_,call_id"},
    "cucm": {
        "columns": "source=callingPartyNumber,target=finalCalledPartyNumber,"
        "time=dateTimeOrigination"
    },
    "bandicoot": {
        "columns": f"served={FILE_NAME},other=correspondent_id,direction=direction,"
        "time=datetime,channel=interaction"
    },
}
