dlshake_component(supervise dlshake_trace dlshake_tools dlshake_plan Threads::Threads)
