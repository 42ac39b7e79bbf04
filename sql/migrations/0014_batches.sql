-- depends: 0013_leaderboards

drop type locked_user;
