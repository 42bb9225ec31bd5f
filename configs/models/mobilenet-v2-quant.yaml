# MobileNet v2 in int8, trained on ImageNet, as NNStreamer's tests have it.
sha256: 9c1d827a712455a5610c133ae1663758fb10740ecce688d33af9ef1095640d94
family: classifier
labels_beside: imagenet1000.txt
