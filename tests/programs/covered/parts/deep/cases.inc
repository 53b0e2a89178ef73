case 1:
    total += 1;
case 2:
    total += total > 4 ? 1 : 2;
    break;
