"""The steps of `skipthought finetune`."""
