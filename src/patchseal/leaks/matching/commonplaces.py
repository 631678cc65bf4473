"""Example values that look distinctive but that everyone writes. They count as public text."""

COMMONPLACES = b"""
123e4567-e89b-12d3-a456-426614174000 ~ 123e4567-e89b-12d3-a456-426655440000 ~
550e8400-e29b-41d4-a716-446655440000 ~ f47ac10b-58cc-4372-a567-0e02b2c3d479 ~
6ba7b810-9dad-11d1-80b4-00c04fd430c8 ~ f81d4fae-7dec-11d0-a765-00a0c91e6bf6 ~
3fa85f64-5717-4562-b3fc-2c963f66afa6 ~ 12345678-1234-5678-1234-567812345678 ~
a1b2c3d4-e5f6-7890-abcd-ef1234567890 ~ 4b825dc642cb6eb9a060e54bf8d69288fbee4904 ~
e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 ~
2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824 ~
b94d27b9934d3e08a52e52d7da7dabfac484efe37a5380ee9088f7ace2efcde9 ~
ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad ~
da39a3ee5e6b4b0d3255bfef95601890afd80709 ~ d41d8cd98f00b204e9800998ecf8427e ~
5d41402abc4b2a76b9719d911017c592 ~ 2001:0db8:85a3:0000:0000:8a2e:0370:7334 ~
eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9 ~ 4242424242424242 ~ 4012888888881881 ~ 378282246310005 ~
DE89370400440532013000 ~ DE89 3704 0044 0532 0130 00 ~ GB82WEST12345698765432 ~ GB29NWBK60161331926819 ~
3.141592653589793 ~ 2.718281828459045 ~ 1.4142135623730951 ~ 1.7976931348623157e+308 ~
2.220446049250313e-16 ~ 2147483647 ~ 2147483648 ~ 4294967295 ~ 4294967296 ~ 9007199254740991 ~
9007199254740992 ~ 9007199254740993 ~ 9223372036854775807 ~ 9223372036854775808 ~
18446744073709551615 ~ 18446744073709551616 ~
0 1 1 2 3 5 8 13 21 34 55 89 144 233 377 610 987 1597 2584 4181 6765 ~
2 3 5 7 11 13 17 19 23 29 31 37 41 43 47 53 59 61 67 71 73 79 83 89 97 ~
1 2 4 8 16 32 64 128 256 512 1024 2048 4096 8192 16384 32768 65536 ~
0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 ~
31 28 31 30 31 30 31 31 30 31 30 31 ~ a b c d e f g h i j k l m n o p q r s t u v w x y z ~
January February March April May June July August September October November December ~
Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ~
Monday Tuesday Wednesday Thursday Friday Saturday Sunday ~
The quick brown fox jumps over the lazy dog ~ A man, a plan, a canal: Panama ~
Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore et
dolore magna aliqua ~
https://json-schema.org/draft/2020-12/schema ~ http://json-schema.org/draft-07/schema ~
<?xml version="1.0" encoding="UTF-8" standalone="yes"?> ~ http://www.w3.org/2001/XMLSchema-instance ~
Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) ~
Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko)
"""
