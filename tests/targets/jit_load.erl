%% Computes and allocates, for ever.
-module(jit_load).
-export([start/0]).

start() ->
    io:format("ready~n"),
    loop(lists:seq(1, 200)).

loop(Numbers) ->
    serve(Numbers),
    loop(Numbers).

serve(Numbers) ->
    length(lists:map(fun(N) -> {spin(N rem 50, N), lists:seq(1, 20)} end, Numbers)).

spin(0, Sum) -> Sum;
spin(N, Sum) -> spin(N - 1, (Sum * 31 + N) rem 1000003).
