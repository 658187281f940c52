"""Holds the steps of `skipthought finetune`: splitting, training and measuring the gain."""
