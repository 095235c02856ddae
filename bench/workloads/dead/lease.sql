UPDATE lease_{side} SET due = due + 50 WHERE due = (SELECT min(due) FROM lease_{side});
