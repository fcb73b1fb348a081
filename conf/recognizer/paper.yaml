# The UCAV paper as written: the plain cyclic spectrum, ResNet18's last 512 features, an SVM.
defaults: [resnet, _self_]
name: paper
views: [plain_spectrum]
stages: [4, 4]
components: [[64], [256]]
