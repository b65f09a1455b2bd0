int call_other_twin(int value);

static __attribute__((noinline)) int twin(int value)
{
	return value * 3;
}

int call_other_twin(int value)
{
	return twin(value) / 2;
}
